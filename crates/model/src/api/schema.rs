//! The API as a JSON Schema, made from the types that serve it.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{ApiError, Build, Notification, describe_methods};

/// Within a version, methods, fields and values are only added.
pub const API_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Greeting {
    pub api_version: u32,
    pub build: Build,
    pub methods: Vec<String>,
}

pub fn schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let describe = |(name, params, result): (&str, Schema, Schema)| {
        (name.to_owned(), json!({ "params": params, "result": result }))
    };
    let methods: Value = Value::Object(describe_methods(&mut generator).into_iter().map(describe).collect());
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "neuron-store",
        "api_version": API_VERSION,
        "methods": methods,
        "notification": generator.subschema_for::<Notification>(),
        "error_data": generator.subschema_for::<ApiError>(),
        "$defs": generator.take_definitions(true),
    })
}
