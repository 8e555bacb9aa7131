//! Short ways to drive an engine. Requests are written as they are on the wire.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use neuron_apply::{Direct, Seam};
use neuron_copyfs::CopyBackend;
use neuron_engine::{Answer, Context, Engine, Options, Request};
use neuron_model::api::*;
use neuron_model::lifecycle::PublishMode;
use neuron_model::{ThreadName, TurnId};
use neuron_store_db::Store;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::host::{Launched, TestHost};

pub struct World {
    pub engine: Engine,
    pub host: Arc<TestHost>,
    /// The client that makes the test's requests.
    pub client: Context,
    pub project: PathBuf,
    seam: Arc<dyn Seam + Send>,
    dir: Arc<TempDir>,
}

/// A provider that has begun its turn.
pub struct Provider {
    pub workspace: WorkspaceDoc,
    launched: Launched,
}

impl World {
    /// A project with the file `a`.
    pub fn new(content: &str) -> Self {
        Self::with_seam(content, Arc::new(Direct))
    }

    pub fn with_seam(content: &str, seam: Arc<dyn Seam + Send>) -> Self {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("project")).unwrap();
        fs::write(dir.path().join("project/a"), content).unwrap();
        fs::write(dir.path().join("config.toml"), "providers.default.command = ['played-by-the-test']").unwrap();
        let store = Arc::new(Store::open(&dir.path().join("store")).unwrap());
        Self::start(Arc::new(dir), store, seam)
    }

    fn start(dir: Arc<TempDir>, store: Arc<Store>, seam: Arc<dyn Seam + Send>) -> Self {
        let (host, backend) = (Arc::new(TestHost::default()), Arc::new(CopyBackend::new(store.clone())));
        let settings = Some(dir.path().join("config.toml"));
        let engine =
            Engine::start(Options { store, backend, fallback: None, host: host.clone(), settings, seam: seam.clone() })
                .unwrap();
        let (client, project) = (Context::new(engine.connect()), dir.path().join("project").canonicalize().unwrap());
        Self { engine, host, client, project, seam, dir }
    }

    /// Starts another engine on the store. Unless this one has been shut down, that is as if it had been killed.
    pub fn restart(&mut self) {
        self.engine.refuse_new_work();
        *self = Self::start(self.dir.clone(), self.engine.store().clone(), self.seam.clone());
    }

    pub fn place(&self) -> Place {
        Place { cwd: self.project.as_path().into(), home: None }
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.project.join(name)).unwrap_or_else(|_| "(no file)".into())
    }

    /// The person saves a file.
    pub fn save(&self, name: &str, content: &str) {
        fs::write(self.project.join(name), content).unwrap();
    }

    /// Makes a request in the project, and gives the reply as JSON.
    pub fn attempt<R: Request>(&self, mut params: Value) -> Answer<Value> {
        params["place"] = json!(self.place());
        self.engine.call(serde_json::from_value::<R>(params).unwrap(), &self.client).map(|reply| json!(reply))
    }

    pub fn call<R: Request>(&self, params: Value) -> Value {
        self.attempt::<R>(params).unwrap()
    }

    pub fn show(&self, id: &str) -> Value {
        self.call::<Show>(json!({ "id": id }))
    }

    /// The turn, once it is in that phase.
    pub fn reach(&self, id: &str, phase: &str) -> Value {
        self.host.until(|| self.attempt::<Show>(json!({ "id": id })).ok().filter(|turn| turn["phase"] == phase))
    }

    /// Plans a verb in the main thread, and applies the plan if it is ready.
    pub fn perform(&self, verb: &str) -> Value {
        let mut wish = json!({ "verb": verb, "thread": "main" });
        if verb == "accept" {
            wish["exclude"] = json!([]);
            wish["include"] = json!([]);
        } else {
            wish["merge"] = false.into();
        }
        self.call::<Perform>(json!({ "wish": wish }))
    }

    pub fn begin_request(&self) -> Begin {
        Begin::new(self.place(), ThreadName::default(), "a task".into())
    }

    pub fn begin(&self) -> WorkspaceDoc {
        self.engine.call(self.begin_request(), &self.client).unwrap()
    }

    /// Without a `policy`, the turn's command has failed.
    pub fn end(&self, turn: TurnId, policy: Option<PublishMode>) -> Value {
        self.call::<End>(json!({ "turn": turn, "policy": policy, "include": [] }))
    }

    /// Writes a file as the turn that runs in `workspace`.
    pub fn write(&self, workspace: &WorkspaceDoc, name: &str, content: &str) {
        let path = workspace.view.as_path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, content)).unwrap();
    }

    /// A whole turn that writes these files.
    pub fn turn(&self, files: &[(&str, &str)]) -> Value {
        let workspace = self.begin();
        for (name, content) in files {
            self.write(&workspace, name, content);
        }
        self.end(workspace.turn.id, Some(PublishMode::Auto))
    }

    pub fn send(&self, text: &str) -> Value {
        self.call::<SendMessage>(json!({ "text": text, "sender": { "environment": {} } }))
    }

    /// Waits for the engine to start a provider, and begins that provider's turn.
    pub fn next_provider(&self) -> Provider {
        self.play(self.host.until(|| self.host.take_launched())).unwrap()
    }

    /// Begins the turn of a provider that has been started. If that is refused, the provider ends with the error.
    pub fn play(&self, launched: Launched) -> Answer<Provider> {
        match self.engine.call(Begin { ticket: Some(launched.ticket.clone()), ..self.begin_request() }, &self.client) {
            Ok(workspace) => Ok(Provider { workspace, launched }),
            Err(error) => {
                let _ = launched.exit.send(Err(error.clone()));
                Err(error)
            }
        }
    }
}

impl Provider {
    /// The provider writes `a`, and succeeds.
    pub fn finish(self, world: &World, content: &str) -> Value {
        world.write(&self.workspace, "a", content);
        let turn = world.end(self.workspace.turn.id, Some(PublishMode::Auto));
        self.exit(Ok(()));
        turn
    }

    /// The provider's process ends, whatever has become of its turn.
    pub fn exit(self, outcome: Answer<()>) {
        // A provider that was cancelled has ended already.
        let _ = self.launched.exit.send(outcome);
    }
}
