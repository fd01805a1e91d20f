//! A tool's parameters become the fields of a struct, from which serde and schemars do the rest.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{FnArg, ItemFn, LitBool, LitStr, Pat, Result, Type};

use crate::{description, error};

/// Each option, and its name in MCP.
const HINTS: [(&str, &str); 4] = [
    ("read_only", "readOnlyHint"),
    ("destructive", "destructiveHint"),
    ("idempotent", "idempotentHint"),
    ("open_world", "openWorldHint"),
];

pub(crate) fn describe(options: TokenStream, function: &mut ItemFn) -> Result<TokenStream> {
    let (name, details) = read_options(options, function)?;
    let description = description(function)?;
    let parameters = function.sig.inputs.iter_mut().map(field_and_argument);
    let (fields, arguments): (Vec<_>, Vec<_>) = parameters.collect::<Result<_>>()?;
    let function = &function.sig.ident;

    Ok(quote! {
        pub(crate) const TOOL: ::menshen_sdk::__private::Tool = {
            #[derive(::menshen_sdk::serde::Deserialize, ::menshen_sdk::schemars::JsonSchema)]
            #[serde(crate = "::menshen_sdk::serde", deny_unknown_fields, expecting = "an object")]
            #[schemars(crate = "::menshen_sdk::schemars")]
            struct __Arguments {
                #(#fields,)*
            }

            ::menshen_sdk::__private::Tool {
                name: #name,
                description: #description,
                parameters: ::menshen_sdk::__private::schema::<__Arguments>,
                details: || ::std::vec![#(#details),*],
                run: |__json| {
                    let __arguments: __Arguments = ::menshen_sdk::__private::parse("arguments", __json)?;
                    ::menshen_sdk::__private::content(#function(#(#arguments),*))
                },
            }
        };
    })
}

/// The tool's name, and an expression for each further key of its listing.
fn read_options(options: TokenStream, function: &ItemFn) -> Result<(String, Vec<TokenStream>)> {
    let mut name = function.sig.ident.unraw().to_string();
    let (mut details, mut hints) = (Vec::new(), Vec::new());
    syn::meta::parser(|option| {
        let is = |name: &str| option.path.is_ident(name);
        if is("name") {
            name = option.value()?.parse::<LitStr>()?.value();
        } else if is("title") {
            let title: LitStr = option.value()?.parse()?;
            details.push(quote!(("title", #title.into())));
        } else if is("output") {
            let output: Type = option.value()?.parse()?;
            details.push(quote!(("outputSchema", ::menshen_sdk::__private::schema::<#output>())));
        } else if let Some((_, hint)) = HINTS.iter().find(|(name, _)| is(name)) {
            let holds: LitBool = option.value()?.parse()?;
            hints.push(quote!(#hint: #holds));
        } else {
            let hints = HINTS.map(|(name, _)| name).join(", ");
            return Err(option.error(format!("the only options are name, title, output, {hints}")));
        }
        Ok(())
    })
    .parse2(options)?;
    if !hints.is_empty() {
        details.push(quote!((
            "annotations",
            ::menshen_sdk::serde_json::json!({#(#hints),*})
        )));
    }
    Ok((name, details))
}

/// Moves a parameter's attributes to its field, since a doc comment is an error where it stands.
fn field_and_argument(parameter: &mut FnArg) -> Result<(TokenStream, TokenStream)> {
    let FnArg::Typed(parameter) = parameter else {
        return Err(error(parameter, "a tool is a free function"));
    };
    let Pat::Ident(pattern) = &*parameter.pat else {
        return Err(error(
            &parameter.pat,
            "use a plain name: it names the argument",
        ));
    };
    let name = &pattern.ident;
    let attributes = std::mem::take(&mut parameter.attrs);
    Ok(match &*parameter.ty {
        Type::Reference(reference) => {
            let borrowed = &reference.elem;
            let owned = quote!(<#borrowed as ::std::borrow::ToOwned>::Owned);
            (
                quote!(#(#attributes)* #name: #owned),
                quote!(&__arguments.#name),
            )
        }
        owned => (
            quote!(#(#attributes)* #name: #owned),
            quote!(__arguments.#name),
        ),
    })
}
