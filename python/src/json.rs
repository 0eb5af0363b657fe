//! Python's values as JSON. Its own encoder takes several times as long, and does not say where it failed.

use std::io::Write;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

/// Ends the recursion on a value that contains itself.
const MAX_DEPTH: usize = 200;

/// Writes dicts, lists, tuples, strings, numbers, booleans and `None`, and asks `fallback` to convert
/// any other value to one of those. Where that fails, `path` gets the keys and indices that lead there, the innermost first.
#[pyfunction]
pub fn to_json<'py>(
    value: Bound<'py, PyAny>,
    fallback: Bound<'py, PyAny>,
    path: Bound<'py, PyList>,
) -> PyResult<String> {
    let mut writer = Writer { json: Vec::new(), fallback, path };
    writer.write_value(&value, 0)?;
    Ok(String::from_utf8(writer.json)?)
}

struct Writer<'py> {
    json: Vec<u8>,
    fallback: Bound<'py, PyAny>,
    path: Bound<'py, PyList>,
}

impl<'py> Writer<'py> {
    fn write_value(&mut self, value: &Bound<'py, PyAny>, depth: usize) -> PyResult<()> {
        if depth > MAX_DEPTH {
            return Err(PyValueError::new_err(format!("it holds itself, or is more than {MAX_DEPTH} levels deep")));
        }
        if let Ok(text) = value.cast::<PyString>() {
            self.write_string(text.to_str()?)
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            // A copy, since `fallback` runs Python, which may change the dict.
            self.write_object(&dict.copy()?, depth)
        } else if let Ok(list) = value.cast::<PyList>() {
            self.write_array(list.iter(), depth)
        } else if self.write_scalar(value)? {
            Ok(())
        } else if let Ok(tuple) = value.cast::<PyTuple>() {
            self.write_array(tuple.iter(), depth)
        } else {
            self.write_value(&self.fallback.call1((value,))?, depth + 1)
        }
    }

    fn write_object(&mut self, dict: &Bound<'py, PyDict>, depth: usize) -> PyResult<()> {
        self.json.push(b'{');
        for (index, (key, member)) in dict.iter().enumerate() {
            self.json.extend((index > 0).then_some(b','));
            self.write_key(&key)?;
            self.json.push(b':');
            self.write_value(&member, depth + 1).or_else(|error| self.path.append(key).and(Err(error)))?;
        }
        self.json.push(b'}');
        Ok(())
    }

    fn write_array(&mut self, members: impl Iterator<Item = Bound<'py, PyAny>>, depth: usize) -> PyResult<()> {
        self.json.push(b'[');
        for (index, member) in members.enumerate() {
            self.json.extend((index > 0).then_some(b','));
            self.write_value(&member, depth + 1).or_else(|error| self.path.append(index).and(Err(error)))?;
        }
        self.json.push(b']');
        Ok(())
    }

    /// Blocks are often numbered, so a key may be a number.
    fn write_key(&mut self, key: &Bound<'py, PyAny>) -> PyResult<()> {
        if let Ok(text) = key.cast::<PyString>() {
            return self.write_string(text.to_str()?);
        }
        self.json.push(b'"');
        if !self.write_scalar(key)? {
            return Err(PyTypeError::new_err(format!(
                "keys must be strings or numbers, not {}",
                key.get_type().name()?
            )));
        }
        self.json.push(b'"');
        Ok(())
    }

    fn write_string(&mut self, text: &str) -> PyResult<()> {
        Ok(serde_json::to_writer(&mut self.json, text).map_err(std::io::Error::from)?)
    }

    /// Writes a number, a boolean or `None`, and says whether it was one.
    fn write_scalar(&mut self, value: &Bound<'py, PyAny>) -> PyResult<bool> {
        if let Ok(flag) = value.cast::<PyBool>() {
            write!(self.json, "{}", flag.is_true())?;
        } else if value.is_instance_of::<PyInt>() {
            match value.extract::<i64>() {
                Ok(number) => write!(self.json, "{number}")?,
                Err(_) => write!(self.json, "{}", value.call_method1("__format__", ("d",))?)?,
            }
        } else if let Ok(number) = value.cast::<PyFloat>() {
            let finite = serde_json::Number::from_f64(number.value());
            write!(self.json, "{}", finite.ok_or_else(|| PyValueError::new_err("a float must be finite"))?)?;
        } else if value.is_none() {
            self.json.extend(b"null");
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}
