//! What the store keeps, and for how long.

mod browsing;
mod collection;
mod damage;
mod formats;
mod projects;
mod purging_text;
