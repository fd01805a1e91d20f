//! `wasi:sockets` links and always refuses: there is no way to make a socket or look up a name.

use menshen_policy::Failure;
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::bindings::sockets::ip_name_lookup::ResolveAddressStream;
use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddressFamily, Network};
use wasmtime_wasi::p2::bindings::sockets::tcp::TcpSocket;
use wasmtime_wasi::p2::bindings::sockets::udp::UdpSocket;

use super::{State, interface};

type Guest<'a> = StoreContextMut<'a, State>;

pub(super) fn define(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    linker
        .instance(&interface("sockets/tcp-create-socket"))?
        .func_wrap("create-tcp-socket", refuse::<(IpAddressFamily,), TcpSocket>)?;
    linker
        .instance(&interface("sockets/udp-create-socket"))?
        .func_wrap("create-udp-socket", refuse::<(IpAddressFamily,), UdpSocket>)?;
    linker
        .instance(&interface("sockets/ip-name-lookup"))?
        .func_wrap(
            "resolve-addresses",
            refuse::<(Resource<Network>, String), ResolveAddressStream>,
        )
}

fn refuse<Params, Made>(
    mut guest: Guest<'_>,
    _: Params,
) -> wasmtime::Result<(Result<Resource<Made>, ErrorCode>,)> {
    let refusal = Failure::denied("socket access denied: no grant allows sockets or name lookups")
        .with_hint("the component must use wasi:http");
    let wasi = guest.data_mut().wasi();
    wasi.caller.turn_away("sockets.open", &refusal);
    wasi.refusals.note(&refusal);
    Ok((Err(ErrorCode::AccessDenied),))
}
