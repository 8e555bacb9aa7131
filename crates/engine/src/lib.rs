//! neuron-store as a library. An [`Engine`] serves the requests of the API for one store, with any kind of workspace.
//! It has no socket, mounts nothing, starts no provider and words no hint: a [`Host`] does those things.
//!
//! Each module imports only from those above it in this list.
//!
//! | Module | Its subject |
//! |---|---|
//! | `base` | A call's context, the settings, the project locks and their order, reservations, and waking whoever waits |
//! | `workspaces` | A project's open workspaces, and when each is closed |
//! | `editors` | The attached editors, their buffers, and how changes reach those |
//! | `providers` | The providers that are running or are to run, and their output |
//! | `network` | The allowed hosts, and the relays of turns' private networks |
//! | `projects` | The registered projects, who is working in each, and what the holder of a lock may use |
//! | `vcs` | What version control adds to a capture or a plan |
//! | `secrets` | What a policy hides from a turn, and which diffs are masked |
//! | `commits` | A turn's commits, refs and staging, and committing a turn's changes |
//! | `policy` | What a turn's policy changes about a capture, its review reasons and a plan |
//! | `plans` | Each verb as a plan, and applying one |
//! | `turns` | Beginning, capturing, publishing and recovering turns |
//! | `transfer` | Turn files, in which a turn goes to another store |
//! | `access` | Taking a project's lock, after a request's wait for what it needs, and after recovery |
//! | `background` | The threads that merge held turns again, start providers and snapshot saves |
//! | `upkeep`, `reviews`, `attribution` | Collection and repair; paged reviews of changes; which turn made what |
//! | `engine`, `requests` | The engine, and a function for each request |

mod access;
mod attribution;
mod background;
mod base;
mod commits;
mod editors;
mod engine;
mod network;
mod plans;
mod policy;
mod projects;
mod providers;
mod requests;
mod reviews;
mod secrets;
mod transfer;
mod turns;
mod upkeep;
mod vcs;
mod workspaces;

pub use base::context::{ClientId, Context, EditorChannel};
pub use base::settings::{self, Settings};
pub use base::{Answer, STACK_SIZE};
pub use engine::{Engine, Leftovers};
pub use projects::core::Options;
pub use projects::host::Host;
pub use providers::job::{Job, Launch, ProviderCommand, Termination};
pub use requests::{KeptRevision, ProjectHistory, Request, Subscription};
