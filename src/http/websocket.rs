//! A WebSocket over our own sockets, so that its frames have the kernel's stamps too.

use http::HeaderMap;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, client_async_with_config};
use url::Url;

use super::connect::{Socket, wire};
use super::descriptors::Descriptor;
use super::{Arrival, HttpError, LARGEST_REPLY_MIB, Origin};

/// The library's own is 128 KiB a socket. It grows when a frame needs more.
const READ_BUFFER: usize = 2048;

pub struct WebSocket {
    pub stream: WebSocketStream<Socket>,
    pub arrival: Arrival,
    _descriptor: Descriptor,
}

impl Origin {
    /// `url` gives the path and query. The server is this one, whatever `url` names.
    pub async fn upgrade(
        &self,
        url: &Url,
        headers: HeaderMap,
    ) -> Result<Box<WebSocket>, HttpError> {
        let refused =
            |error: tokio_tungstenite::tungstenite::Error| HttpError::NoUpgrade(error.to_string());
        let mut request = url.as_str().into_client_request().map_err(refused)?;
        request.headers_mut().extend(headers);
        let (socket, _descriptor) = self.socket().await?;
        let (arrival, largest) = (wire(&socket).arrival.clone(), Some(LARGEST_REPLY_MIB << 20));
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER)
            .max_message_size(largest)
            .max_frame_size(largest);
        let (stream, _) =
            client_async_with_config(request, socket, Some(config)).await.map_err(refused)?;
        Ok(Box::new(WebSocket { stream, arrival, _descriptor }))
    }
}
