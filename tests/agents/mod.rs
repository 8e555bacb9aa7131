//! Agents and providers.

mod agent_state;
mod conversations;
mod mcp;
mod messages;
mod prompts;
