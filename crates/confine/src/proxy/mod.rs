//! A program's only way to the network. Each request and each tunnel passes the gate.

mod messages;

use std::convert::Infallible;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use http::{Method, Request, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use menshen_gate::effects::HttpRequest;
use menshen_gate::{Caller, Outgoing, Permit, Tunnel};
use menshen_policy::Failure;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use self::messages::{Body, read, refusal};
use crate::system::Inside;

const OPERATION: &str = "http.request";
/// Each costs the host two descriptors. Further ones wait for their turn.
const MAX_CONNECTIONS: usize = 128;
const MAX_HEAD_BYTES: usize = 64 << 10;
const AFTER_A_FAILED_ACCEPT: Duration = Duration::from_millis(100);

/// Where a `CONNECT` leads.
enum Far {
    Outside(Tunnel),
    Inside(TcpStream),
}

struct Proxy {
    caller: Caller,
    inside: Inside,
    port: u16,
}

pub(crate) async fn serve(listener: TcpListener, inside: Inside, caller: Caller) {
    let port = listener.local_addr().map_or(0, |it| it.port());
    let proxy = Arc::new(Proxy {
        caller,
        inside,
        port,
    });
    let mut connections = JoinSet::new();
    loop {
        if connections.len() == MAX_CONNECTIONS {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((stream, _)) => drop(connections.spawn(Arc::clone(&proxy).converse(stream))),
            Err(_) => tokio::time::sleep(AFTER_A_FAILED_ACCEPT).await,
        }
    }
}

impl Proxy {
    async fn converse(self: Arc<Self>, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        let (opened, tunnels) = mpsc::channel();
        let answer = service_fn(|request: Request<Incoming>| async {
            let host = request.uri().host().unwrap_or_default().to_owned();
            let response = self.answer(request, &opened).await;
            Ok::<_, Infallible>(
                response
                    .unwrap_or_else(|failure| refusal(&self.caller.report(failure.about(&host)))),
            )
        });
        // A client that breaks off has nobody to tell.
        let _ = http1::Builder::new()
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), answer)
            .with_upgrades()
            .await;
        let Ok((upgrade, far)) = tunnels.try_recv() else {
            return;
        };
        match (upgrade.await.map(TokioIo::new), far) {
            (Ok(client), Far::Outside(tunnel)) => drop(
                tunnel
                    .carry(client)
                    .await
                    .map_err(|it| self.caller.report(it)),
            ),
            (Ok(mut client), Far::Inside(mut server)) => {
                drop(tokio::io::copy_bidirectional(&mut client, &mut server).await)
            }
            (Err(_), _) => {}
        }
    }

    async fn answer(
        &self,
        request: Request<Incoming>,
        opened: &mpsc::Sender<(OnUpgrade, Far)>,
    ) -> Result<Response<Body>, Failure> {
        let far = match (
            self.own_server(request.uri()).await,
            request.method() == Method::CONNECT,
        ) {
            (Some(server), true) => Far::Inside(server),
            (Some(server), false) => {
                return hand_back(request, server).await.map_err(Failure::failed);
            }
            _ if !self.caller.runs::<HttpRequest>() => {
                return Err(Failure::unavailable(
                    "this host has its own way to send HTTP requests, which a native program cannot use",
                ));
            }
            (None, true) => Far::Outside(
                self.caller
                    .tunnel(request.uri().authority().map_or("", |it| it.as_str()))
                    .await?,
            ),
            (None, false) => return forward(request, &self.caller).await,
        };
        let _ = opened.send((hyper::upgrade::on(request), far));
        Ok(Response::default())
    }

    /// A server that the program has started itself, as its tests may, is no request to the gate.
    async fn own_server(&self, uri: &http::Uri) -> Option<TcpStream> {
        let port = Some(uri.port_u16().unwrap_or(80)).filter(|it| *it != self.port)?;
        let addresses: Vec<IpAddr> = match uri.host()?.trim_matches(['[', ']']) {
            "localhost" => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
            host => Vec::from_iter(host.parse().ok().filter(IpAddr::is_loopback)),
        };
        for address in addresses {
            if let Ok(server) = self.inside.connect((address, port).into()).await {
                return Some(server);
            }
        }
        None
    }
}

async fn hand_back(
    mut request: Request<Incoming>,
    server: TcpStream,
) -> hyper::Result<Response<Body>> {
    *request.uri_mut() = request
        .uri()
        .path_and_query()
        .cloned()
        .map(Into::into)
        .unwrap_or_default();
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(server)).await?;
    // It ends with the exchange, or with the sandbox.
    tokio::spawn(connection);
    Ok(sender
        .send_request(request)
        .await?
        .map(|body| body.map_err(Failure::failed).boxed_unsync()))
}

async fn forward(request: Request<Incoming>, caller: &Caller) -> Result<Response<Body>, Failure> {
    let outgoing = read(request, caller)
        .await
        .inspect_err(|why| caller.turn_away(OPERATION, why))?;
    let send = |permit| caller.within_http_timeout(Permit::send(permit));
    let incoming = caller
        .perform(OPERATION, outgoing.into_request(), None, send)
        .await?;
    let mut response = Response::builder().status(incoming.status());
    for (name, value) in incoming
        .headers()
        .filter(|it| it.0 == "content-length" || !Outgoing::is_reserved(it.0))
    {
        response = response.header(name, value);
    }
    let pieces = futures::stream::try_unfold(incoming, |mut incoming| async {
        Ok(incoming
            .chunk()
            .await?
            .map(|piece| (Frame::data(piece.into()), incoming)))
    });
    response
        .body(StreamBody::new(pieces).boxed_unsync())
        .map_err(Failure::failed)
}
