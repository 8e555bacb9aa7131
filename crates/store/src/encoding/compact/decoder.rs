//! Reads the compact encoding. The input may be damaged, so no length in it is believed before it has been compared
//! with the number of bytes that are left.

use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, IntoDeserializer, MapAccess, SeqAccess, VariantAccess, Visitor,
};

use super::wire::{EIGHT_BYTES, Error, FOUR_BYTES, SIXTEEN_BYTES, TWO_BYTES};

type Result<T> = std::result::Result<T, Error>;

pub struct Decoder<'de> {
    pub unread: &'de [u8],
}

fn ended_early() -> Error {
    Error::new("the bytes end in the middle of a value")
}

impl<'de> Decoder<'de> {
    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (array, rest) = self.unread.split_first_chunk().ok_or_else(ended_early)?;
        self.unread = rest;
        Ok(*array)
    }

    #[inline]
    fn flag(&mut self) -> Result<bool> {
        match self.array()? {
            [0] => Ok(false),
            [1] => Ok(true),
            _ => Err(Error::new("a flag is neither 0 nor 1")),
        }
    }

    /// Reads an integer whose type is `width` bytes wide. The result fits that type.
    #[inline]
    fn unsigned(&mut self, width: usize) -> Result<u128> {
        Ok(match self.array()? {
            [small @ ..TWO_BYTES] => small.into(),
            [TWO_BYTES] => u16::from_le_bytes(self.array()?).into(),
            [FOUR_BYTES] if width >= 4 => u32::from_le_bytes(self.array()?).into(),
            [EIGHT_BYTES] if width >= 8 => u64::from_le_bytes(self.array()?).into(),
            [SIXTEEN_BYTES] if width >= 16 => u128::from_le_bytes(self.array()?),
            _ => return Err(Error::new("a number is too large for its field")),
        })
    }

    /// As [`Self::unsigned`], for a signed type.
    #[inline]
    fn signed(&mut self, width: usize) -> Result<i128> {
        let number = self.unsigned(width)?;
        Ok((number >> 1).cast_signed() ^ -(number & 1).cast_signed())
    }

    /// Reads a number of elements. Every element that we store takes at least one byte.
    #[inline]
    fn count(&mut self) -> Result<usize> {
        let count = self.unsigned(8)?;
        if count <= self.unread.len() as u128 { Ok(count as usize) } else { Err(ended_early()) }
    }

    #[inline]
    fn bytes(&mut self) -> Result<&'de [u8]> {
        let count = self.count()?;
        self.unread.split_off(..count).ok_or_else(ended_early)
    }

    fn text(&mut self) -> Result<&'de str> {
        str::from_utf8(self.bytes()?).map_err(Error::new)
    }

    fn character(&mut self) -> Result<char> {
        let start = &self.unread[..self.unread.len().min(4)];
        let first = start.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
        let first = first.ok_or_else(|| Error::new("a character is not UTF-8"))?;
        self.unread = &self.unread[first.len_utf8()..];
        Ok(first)
    }
}

/// Defines methods that read one primitive value and give it to the visitor.
macro_rules! primitives {
    ($($method:ident($decoder:ident) => $visit:ident($read:expr);)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            let $decoder = self;
            visitor.$visit($read)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Decoder<'de> {
    type Error = Error;

    primitives! {
        deserialize_bool(input) => visit_bool(input.flag()?);
        deserialize_u8(input) => visit_u8(u8::from_le_bytes(input.array()?));
        deserialize_u16(input) => visit_u16(input.unsigned(2)? as u16);
        deserialize_u32(input) => visit_u32(input.unsigned(4)? as u32);
        deserialize_u64(input) => visit_u64(input.unsigned(8)? as u64);
        deserialize_u128(input) => visit_u128(input.unsigned(16)?);
        deserialize_i8(input) => visit_i8(i8::from_le_bytes(input.array()?));
        deserialize_i16(input) => visit_i16(input.signed(2)? as i16);
        deserialize_i32(input) => visit_i32(input.signed(4)? as i32);
        deserialize_i64(input) => visit_i64(input.signed(8)? as i64);
        deserialize_i128(input) => visit_i128(input.signed(16)?);
        deserialize_f32(input) => visit_f32(f32::from_le_bytes(input.array()?));
        deserialize_f64(input) => visit_f64(f64::from_le_bytes(input.array()?));
        deserialize_char(input) => visit_char(input.character()?);
        deserialize_str(input) => visit_borrowed_str(input.text()?);
        deserialize_string(input) => visit_borrowed_str(input.text()?);
        deserialize_bytes(input) => visit_borrowed_bytes(input.bytes()?);
        deserialize_byte_buf(input) => visit_borrowed_bytes(input.bytes()?);
        deserialize_seq(input) => visit_seq(Elements { left: input.count()?, decoder: input });
        deserialize_map(input) => visit_map(Elements { left: input.count()?, decoder: input });
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.flag()? { visitor.visit_some(self) } else { visitor.visit_none() }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, count: usize, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(Elements { left: count, decoder: self })
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, count: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(count, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, fields: &[&str], visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(fields.len(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        visitor.visit_enum(self)
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(Error::new("the compact encoding records neither types nor names"))
    }

    serde::forward_to_deserialize_any!(identifier ignored_any);

    fn is_human_readable(&self) -> bool {
        false
    }
}

/// The remaining elements of a sequence, entries of a map, or fields of a tuple or struct.
struct Elements<'a, 'de> {
    left: usize,
    decoder: &'a mut Decoder<'de>,
}

impl<'de> SeqAccess<'de> for Elements<'_, 'de> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        if self.left == 0 {
            return Ok(None);
        }
        self.left -= 1;
        seed.deserialize(&mut *self.decoder).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.left)
    }
}

impl<'de> MapAccess<'de> for Elements<'_, 'de> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        self.next_element_seed(seed)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        seed.deserialize(&mut *self.decoder)
    }
}

impl<'de> EnumAccess<'de> for &mut Decoder<'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> Result<(V::Value, Self)> {
        let index = self.unsigned(4)? as u32;
        Ok((seed.deserialize(IntoDeserializer::<Error>::into_deserializer(index))?, self))
    }
}

impl<'de> VariantAccess<'de> for &mut Decoder<'de> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, count: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(count, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &[&str], visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(fields.len(), visitor)
    }
}
