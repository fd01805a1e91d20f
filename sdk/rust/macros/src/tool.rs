//! A tool's parameters become the fields of a struct, from which serde and schemars do the rest.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{FnArg, ItemFn, Pat, Result, Type};

use crate::{description, error, public_name};

pub(crate) fn describe(options: TokenStream, function: &mut ItemFn) -> Result<TokenStream> {
    let name = public_name(options, function)?;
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
                run: |__json| {
                    let __arguments: __Arguments = ::menshen_sdk::__private::parse("arguments", __json)?;
                    ::menshen_sdk::__private::content(#function(#(#arguments),*))
                },
            }
        };
    })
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
