//! The daemon's part of a turn's private network. The client that runs a turn also runs its relay, which carries the traffic.
//! The daemon keeps the allowed hosts, passes questions between relays and the person, and notes what each turn reached.

pub mod allowed;
pub mod relays;
