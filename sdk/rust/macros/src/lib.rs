//! The attributes that `menshen-sdk` re-exports and documents.
//!
//! Each leaves its function as it is, and adds an empty struct of the same name whose constant
//! describes the function to `plugin!`. Types and functions have separate namespaces, so one `use`
//! brings in both.

mod handler;
mod tool;

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{Error, Expr, ExprLit, ItemFn, Lit, LitStr, Result};

/// Makes a function a tool.
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(options.into(), item.into(), tool::describe).into()
}

/// Makes a function a command.
#[proc_macro_attribute]
pub fn command(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(options.into(), item.into(), handler::command).into()
}

/// Makes a function watch an event.
#[proc_macro_attribute]
pub fn event(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(options.into(), item.into(), handler::event).into()
}

/// Makes a function answer a hook of the embedding app.
#[proc_macro_attribute]
pub fn hook(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(options.into(), item.into(), handler::hook).into()
}

/// Writes the constant that describes a function.
type Describe = fn(options: Tokens, function: &mut ItemFn) -> Result<Tokens>;

fn expand(options: Tokens, item: Tokens, describe: Describe) -> Tokens {
    try_expand(options, item, describe).unwrap_or_else(Error::into_compile_error)
}

fn try_expand(options: Tokens, item: Tokens, describe: Describe) -> Result<Tokens> {
    let mut function: ItemFn = syn::parse2(item)?;
    if let Some(keyword) = function.sig.asyncness {
        let message = "remove `async`: a host call returns when it is done";
        return Err(error(keyword, message));
    }
    if !function.sig.generics.params.is_empty() {
        let message = "the host cannot call a generic function";
        return Err(error(&function.sig.generics, message));
    }

    let constant = describe(options, &mut function)?;
    let (visibility, name) = (&function.vis, &function.sig.ident);
    Ok(quote! {
        #function

        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #visibility struct #name {}

        impl #name {
            #constant
        }
    })
}

/// The `name = "…"` option, or else the function's own name.
fn public_name(options: Tokens, function: &ItemFn) -> Result<String> {
    let mut name = function.sig.ident.unraw().to_string();
    syn::meta::parser(|option| {
        if !option.path.is_ident("name") {
            return Err(option.error("the only option is `name = \"…\"`"));
        }
        name = option.value()?.parse::<LitStr>()?.value();
        Ok(())
    })
    .parse2(options)?;
    Ok(name)
}

/// The function's doc comment.
fn description(function: &ItemFn) -> Result<String> {
    let docs = function
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("doc"));
    let lines: Vec<String> = docs
        .filter_map(|doc| match &doc.meta.require_name_value().ok()?.value {
            Expr::Lit(ExprLit {
                lit: Lit::Str(line),
                ..
            }) => Some(line.value()),
            _ => None,
        })
        .map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned())
        .collect();
    match lines.join("\n").trim() {
        "" => Err(error(
            &function.sig.ident,
            "add a doc comment: it becomes the description",
        )),
        text => Ok(text.to_owned()),
    }
}

fn error(at: impl ToTokens, message: &str) -> Error {
    Error::new_spanned(at, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_misuse_is_explained() {
        let cases: [(Describe, &str, &str, &str); 8] = [
            (tool::describe, "", "fn f() {}", "add a doc comment"),
            (
                tool::describe,
                "",
                "/** D */ async fn f() {}",
                "remove `async`",
            ),
            (tool::describe, "", "/** D */ fn f<T>(x: T) {}", "generic"),
            (
                tool::describe,
                "",
                "/** D */ fn f((a, b): (u8, u8)) {}",
                "plain name",
            ),
            (
                tool::describe,
                "nme = \"g\"",
                "/** D */ fn f() {}",
                "the only option",
            ),
            (
                handler::command,
                "",
                "/** D */ fn f(a: &str, b: &str) {}",
                "one parameter at most",
            ),
            (handler::event, "", "fn f() {}", "name it in quotes"),
            (handler::hook, "launch", "fn f() {}", "name it in quotes"),
        ];
        for (describe, options, item, expected) in cases {
            let result = try_expand(options.parse().unwrap(), item.parse().unwrap(), describe);
            let message = result.unwrap_err().to_string();
            assert!(message.contains(expected), "{item}: {message}");
        }
    }
}
