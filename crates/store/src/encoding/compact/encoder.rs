//! Writes the compact encoding.

use serde::ser::{self, Serialize, Serializer};

use super::wire::{EIGHT_BYTES, Error, FOUR_BYTES, SIXTEEN_BYTES, TWO_BYTES};

type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Default)]
pub struct Encoder {
    pub bytes: Vec<u8>,
}

impl Encoder {
    #[inline]
    fn raw(&mut self, bytes: &[u8]) -> Result {
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    #[inline]
    fn marked(&mut self, marker: u8, bytes: &[u8]) -> Result {
        self.bytes.push(marker);
        self.raw(bytes)
    }

    #[inline]
    fn unsigned(&mut self, number: u64) -> Result {
        if number < u64::from(TWO_BYTES) {
            self.raw(&[number as u8])
        } else if let Ok(number) = u16::try_from(number) {
            self.marked(TWO_BYTES, &number.to_le_bytes())
        } else if let Ok(number) = u32::try_from(number) {
            self.marked(FOUR_BYTES, &number.to_le_bytes())
        } else {
            self.marked(EIGHT_BYTES, &number.to_le_bytes())
        }
    }

    #[inline]
    fn signed(&mut self, number: i64) -> Result {
        self.unsigned(((number << 1) ^ (number >> 63)).cast_unsigned())
    }

    fn count(&mut self, count: Option<usize>) -> Result {
        self.unsigned(count.ok_or_else(|| Error::new("a sequence must know its length"))? as u64)
    }
}

/// Defines methods that write one primitive value.
macro_rules! primitives {
    ($($method:ident($encoder:ident, $value:ident: $type:ty) => $write:expr;)*) => {$(
        #[inline]
        fn $method(self, $value: $type) -> Result {
            let $encoder = self;
            $write
        }
    )*};
}

impl Serializer for &mut Encoder {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    primitives! {
        serialize_bool(out, value: bool) => out.raw(&[value.into()]);
        serialize_u8(out, value: u8) => out.raw(&[value]);
        serialize_u16(out, value: u16) => out.unsigned(value.into());
        serialize_u32(out, value: u32) => out.unsigned(value.into());
        serialize_u64(out, value: u64) => out.unsigned(value);
        serialize_i8(out, value: i8) => out.raw(&value.to_le_bytes());
        serialize_i16(out, value: i16) => out.signed(value.into());
        serialize_i32(out, value: i32) => out.signed(value.into());
        serialize_i64(out, value: i64) => out.signed(value);
        serialize_i128(out, value: i128) => out.serialize_u128(((value << 1) ^ (value >> 127)).cast_unsigned());
        serialize_f32(out, value: f32) => out.raw(&value.to_le_bytes());
        serialize_f64(out, value: f64) => out.raw(&value.to_le_bytes());
        serialize_char(out, value: char) => out.raw(value.encode_utf8(&mut [0; 4]).as_bytes());
        serialize_str(out, value: &str) => out.serialize_bytes(value.as_bytes());
    }

    fn serialize_u128(self, value: u128) -> Result {
        match u64::try_from(value) {
            Ok(value) => self.unsigned(value),
            Err(_) => self.marked(SIXTEEN_BYTES, &value.to_le_bytes()),
        }
    }

    #[inline]
    fn serialize_bytes(self, value: &[u8]) -> Result {
        self.unsigned(value.len() as u64)?;
        self.raw(value)
    }

    fn serialize_none(self) -> Result {
        self.raw(&[0])
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        self.raw(&[1])?;
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result {
        Ok(())
    }

    fn serialize_unit_struct(self, _: &str) -> Result {
        Ok(())
    }

    fn serialize_unit_variant(self, _: &str, index: u32, _: &str) -> Result {
        self.unsigned(index.into())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, index: u32, _: &str, value: &T) -> Result {
        self.unsigned(index.into())?;
        value.serialize(self)
    }

    fn serialize_seq(self, count: Option<usize>) -> Result<Self> {
        self.count(count).map(|()| self)
    }

    fn serialize_map(self, count: Option<usize>) -> Result<Self> {
        self.count(count).map(|()| self)
    }

    fn serialize_tuple(self, _: usize) -> Result<Self> {
        Ok(self)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Result<Self> {
        Ok(self)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Self> {
        Ok(self)
    }

    fn serialize_tuple_variant(self, _: &str, index: u32, _: &str, _: usize) -> Result<Self> {
        self.unsigned(index.into()).map(|()| self)
    }

    fn serialize_struct_variant(self, _: &str, index: u32, _: &str, _: usize) -> Result<Self> {
        self.unsigned(index.into()).map(|()| self)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// The parts of every compound value follow each other, with nothing between or after them.
macro_rules! compounds {
    ($($kind:ident { $($method:ident($($name:ty)?)),* })*) => {$(
        impl ser::$kind for &mut Encoder {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $(_: $name,)? value: &T) -> Result {
                value.serialize(&mut **self)
            })*

            fn end(self) -> Result {
                Ok(())
            }
        }
    )*};
}

compounds! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key(), serialize_value() }
    SerializeStruct { serialize_field(&str) }
    SerializeStructVariant { serialize_field(&str) }
}
