//! Commands, events and hooks: functions of one argument, which they may leave out.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{ItemFn, LitStr, Result};

use crate::{description, error, public_name};

pub(crate) fn command(options: TokenStream, function: &mut ItemFn) -> Result<TokenStream> {
    let name = public_name(options, function)?;
    let description = description(function)?;
    let call = call(function, quote!(::std::convert::From::from(__text)))?;
    Ok(quote! {
        pub(crate) const COMMAND: ::menshen_sdk::__private::Command = ::menshen_sdk::__private::Command {
            name: #name,
            description: #description,
            run: |__text| ::menshen_sdk::__private::action(#call),
        };
    })
}

pub(crate) fn event(options: TokenStream, function: &mut ItemFn) -> Result<TokenStream> {
    handler(quote!(EVENT), options, function)
}

pub(crate) fn hook(options: TokenStream, function: &mut ItemFn) -> Result<TokenStream> {
    handler(quote!(HOOK), options, function)
}

fn handler(constant: TokenStream, options: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let name: LitStr = syn::parse2(options.clone())
        .map_err(|_| error(options, "name it in quotes, as in `#[event(\"turn_end\")]`"))?;
    let call = call(
        function,
        quote!(::menshen_sdk::__private::parse("payload", __json)?),
    )?;
    Ok(quote! {
        pub(crate) const #constant: ::menshen_sdk::__private::Handler = ::menshen_sdk::__private::Handler {
            name: #name,
            run: |__json| ::menshen_sdk::__private::json(#call),
        };
    })
}

fn call(function: &ItemFn, argument: TokenStream) -> Result<TokenStream> {
    let name = &function.sig.ident;
    match function.sig.inputs.len() {
        0 => Ok(quote!(#name())),
        1 => Ok(quote!(#name(#argument))),
        _ => Err(error(
            &function.sig.inputs,
            "this takes one parameter at most",
        )),
    }
}
