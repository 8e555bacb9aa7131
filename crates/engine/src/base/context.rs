//! What a call to the engine knows of its caller.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use neuron_model::api::EditorRequest;
use neuron_model::{At, BlobId, Cancellation, RelPath, Result};
use neuron_store_db::Store;
use neuron_worktree::Progress;

/// The most bytes that are sent to a client at once.
const DATA_PIECE: usize = 256 << 10;

/// Names a client from [`Engine::connect`](crate::Engine::connect) until it is disconnected. A leased turn, a session,
/// a check and an editor's attachment each belong to a client, and end with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct ClientId(pub u64);

/// Sends a request to a client that is an editor, without waiting. It fails once the client is gone.
pub type EditorChannel = Arc<dyn Fn(EditorRequest) -> io::Result<()> + Send + Sync>;

type DataChannel = Box<dyn Fn(&[u8]) -> io::Result<()> + Send + Sync>;

pub struct Context {
    pub client: ClientId,
    /// Another thread can watch how far a scan has got, and can cancel the call's long work.
    pub progress: Arc<Progress>,
    /// Takes a patch, a file's content or a bundle, piece by piece. It may wait for the client.
    pub data: DataChannel,
    pub editor: EditorChannel,
}

impl Context {
    /// The context of a client that takes no data and is no editor.
    pub fn new(client: ClientId) -> Self {
        let closed = || Err(io::Error::from(io::ErrorKind::BrokenPipe));
        Self {
            client,
            progress: Arc::default(),
            data: Box::new(move |_| closed()),
            editor: Arc::new(move |_| closed()),
        }
    }

    pub(crate) fn cancellation(&self) -> &Cancellation {
        &self.progress.cancellation
    }

    /// Sends what `produce` writes to the client.
    pub(crate) fn send(&self, produce: impl FnOnce(&mut BufWriter<DataWriter<'_>>) -> io::Result<()>) -> Result<()> {
        let mut out = BufWriter::with_capacity(DATA_PIECE, DataWriter(&self.data));
        produce(&mut out).and_then(|()| out.flush()).at("write to", "the client")
    }

    /// Sends the stored content of a version of `path`.
    pub(crate) fn send_file(&self, store: &Store, path: &RelPath, blob: BlobId) -> Result<()> {
        self.send(|out| {
            Ok(store.reader(blob).copy_to(out).at("send", path.as_path()).map_err(|fault| fault.in_file(path))?)
        })
    }
}

pub(crate) struct DataWriter<'a>(&'a DataChannel);

impl Write for DataWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(DATA_PIECE)];
        (self.0)(piece).map(|()| piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
