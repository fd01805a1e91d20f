//! An HTTP server on loopback that remembers what it was sent.

use std::convert::Infallible;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use bytes::Bytes;
use futures::stream::{self, BoxStream, StreamExt};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::sync::oneshot;

/// A request as the server got it.
#[derive(Debug, Clone)]
pub struct Received {
    /// The method.
    pub method: String,
    /// The path and query, or the whole URL when the server is used as a proxy.
    pub target: String,
    /// The headers.
    pub headers: http::HeaderMap,
    /// The body.
    pub body: String,
    /// The body, where it is not text.
    pub bytes: Vec<u8>,
}

impl Received {
    /// The first value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

/// What the server answers.
pub struct Reply {
    head: http::response::Builder,
    body: BoxStream<'static, Bytes>,
}

impl Reply {
    /// Status 200 with this body.
    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self::status(200, body)
    }

    /// This status with this body.
    pub fn status(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self {
            head: http::Response::builder().status(status),
            body: stream::iter([body.into().into()]).boxed(),
        }
    }

    /// Status 200 with a body that comes in these pieces, which need not end.
    pub fn chunks(pieces: impl Iterator<Item = Vec<u8>> + Send + 'static) -> Self {
        Self::streamed(stream::iter(pieces))
    }

    /// The same, where a piece may take its time.
    pub fn streamed(pieces: impl futures::Stream<Item = Vec<u8>> + Send + 'static) -> Self {
        let apart = |piece: Vec<u8>| async {
            tokio::task::yield_now().await;
            piece.into()
        };
        Self {
            head: http::Response::builder(),
            body: pieces.then(apart).boxed(),
        }
    }

    /// Adds a header.
    #[must_use]
    pub fn header(self, name: &str, value: &str) -> Self {
        Self {
            head: self.head.header(name, value),
            ..self
        }
    }

    /// Its body starts only after this time.
    #[must_use]
    pub fn after(self, delay: std::time::Duration) -> Self {
        let delayed = stream::once(async move {
            tokio::time::sleep(delay).await;
            self.body
        });
        Self {
            body: delayed.flatten().boxed(),
            head: self.head,
        }
    }

    /// After its body so far, the reply neither goes on nor ends.
    #[must_use]
    pub fn then_stall(self) -> Self {
        Self {
            body: self.body.chain(stream::pending()).boxed(),
            ..self
        }
    }
}

/// It runs on a thread of its own until it is dropped.
pub struct Server {
    address: SocketAddr,
    received: Arc<Mutex<Vec<Received>>>,
    _stop: oneshot::Sender<()>,
}

impl Server {
    /// Starts a server on a free port of 127.0.0.1.
    pub fn start(handler: impl Fn(&Received) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let (stop, stopped) = oneshot::channel();
        let server = Self {
            address: listener.local_addr().unwrap(),
            received: Arc::default(),
            _stop: stop,
        };
        let shared = Arc::new((handler, Arc::clone(&server.received)));
        let service = service_fn(move |request: http::Request<Incoming>| {
            let shared = Arc::clone(&shared);
            async move {
                let (handler, log) = &*shared;
                let received = receive(request).await?;
                log.lock().push(received.clone());
                let Reply { head, body } = handler(&received);
                let frames = body.map(|piece| Ok::<_, Infallible>(Frame::data(piece)));
                Ok::<_, hyper::Error>(head.body(StreamBody::new(frames)).unwrap())
            }
        });
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap();
            runtime.spawn(async move {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                while let Ok((socket, _)) = listener.accept().await {
                    let _ = socket.set_nodelay(true);
                    tokio::spawn(
                        http1::Builder::new()
                            .serve_connection(TokioIo::new(socket), service.clone()),
                    );
                }
            });
            let _ = runtime.block_on(stopped);
        });
        server
    }

    /// Its port.
    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// The URL of a path on it.
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// The requests so far, in order.
    pub fn received(&self) -> Vec<Received> {
        self.received.lock().clone()
    }

    /// Drops the requests so far.
    pub fn forget_received(&self) {
        self.received.lock().clear();
    }
}

async fn receive(request: http::Request<Incoming>) -> hyper::Result<Received> {
    let (head, body) = request.into_parts();
    let bytes = body.collect().await?.to_bytes().to_vec();
    Ok(Received {
        method: head.method.to_string(),
        target: head.uri.to_string(),
        headers: head.headers,
        body: String::from_utf8_lossy(&bytes).into_owned(),
        bytes,
    })
}
