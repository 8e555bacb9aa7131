//! The API as a JSON Schema, made from the types that serve it.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::api::error::ApiError;
use crate::api::methods::describe_methods;
use crate::api::notification::Notification;

/// The API's version. Within one version, methods, fields and values are only added.
pub const API_VERSION: u32 = 1;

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
