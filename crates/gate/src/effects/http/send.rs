//! Sending a permitted request, behind the private-address guard.

use std::net::SocketAddr;

use menshen_policy::{Failure, Need, is_private_host};
use reqwest::Client;

use super::clients::{NotPublic, Route};
use super::incoming::{Incoming, causes, transport_failure};
use super::outgoing::Outgoing;
use crate::Permit;

impl Permit<'_, Outgoing> {
    /// Sends the request and waits for the response's headers. No redirect is followed.
    ///
    /// A name that turns out to be at a private address goes back to the gate, as a request that
    /// needs more.
    pub async fn send(self) -> Result<Incoming, Failure> {
        let clients = &self.caller().gate().http;
        let error = match self.send_with(&clients.get(self.route(), &self.url)?).await {
            Ok(incoming) => return Ok(incoming),
            Err(error) => error,
        };
        let private = causes(&error)
            .find_map(|cause| cause.downcast_ref())
            .map(|NotPublic(found)| found.clone());
        let Some(addresses) = private else {
            return Err(transport_failure(error));
        };
        let (need, addresses) = self.need_for_private(addresses);
        let (this, request) = (&self, self.request_needing(need, addresses));
        let send = |permit: Permit<'_, Vec<SocketAddr>>| {
            let client = clients.pinned(&this.url, &permit);
            async move { this.send_with(&client?).await.map_err(transport_failure) }
        };
        (self.caller().perform(self.operation, request, None, send)).await
    }

    fn route(&self) -> Route {
        let caller = self.caller();
        let anywhere = caller
            .grants()
            .decide(&self.need.clone().flag("allow_private"));
        if caller.gate().http.is_proxied(&self.url) {
            Route::Proxied
        } else if is_private_host(&self.url)
            || anywhere.is_some_and(|allowed| !allowed.needs_consent)
        {
            Route::Open
        } else {
            Route::Guarded
        }
    }

    /// A grant that names one of the addresses allows that one. Otherwise it takes `allow_private`.
    fn need_for_private(&self, addresses: Vec<SocketAddr>) -> (Need, Vec<SocketAddr>) {
        let named = addresses.iter().find_map(|address| {
            let mut url = self.url.clone();
            url.set_ip_host(address.ip()).ok()?;
            let need = Need::network(self.method.as_str(), &url)?;
            self.caller()
                .grants()
                .decide(&need)
                .map(|_| (need.clone(), vec![*address]))
        });
        named.unwrap_or_else(|| (self.need.clone().flag("allow_private"), addresses))
    }

    async fn send_with(&self, client: &Client) -> reqwest::Result<Incoming> {
        let secrets = &self.caller().principal().secrets;
        let mut headers = self.headers.clone();
        secrets.add_to(&mut headers, &self.url);
        let mut request = client
            .request(self.method.clone(), self.url.clone())
            .headers(headers);
        if !self.body.is_empty() || !self.method.is_safe() {
            request = request
                .header(http::header::CONTENT_LENGTH, self.body.len())
                .body(self.body.clone());
        }
        let mask = secrets.mask(self.caller().protected());
        Ok(Incoming::new(request.send().await?, mask))
    }
}
