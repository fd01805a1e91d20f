//! The credentials that no plugin gets.

use std::ffi::OsStr;
use std::sync::Arc;

use menshen::{Config, disk, standard};
use parking_lot::Mutex;
use serde_json::Value;

use crate::text::mask_key;

#[derive(Clone, Default)]
pub(crate) struct Protected(Arc<Mutex<(Vec<String>, Vec<String>)>>);

impl Protected {
    pub(crate) fn add(&self, config: &Config) {
        self.0.lock().0.extend(standard::PROVIDER_KEYS.map(String::from));
        self.0.lock().0.extend(config.secret_variables());
        for file in config.files() {
            let keys = file.parse::<Value>().unwrap_or_default();
            self.hide_key(keys["api_key"].as_str());
            let user_home = std::env::home_dir().unwrap_or_default();
            let path = keys["api_key_file"].as_str().map(|it| file.resolve(it, &user_home));
            let key = path.and_then(|path| disk::read_bounded(&path, 64 << 10).ok());
            self.hide_key(key.and_then(|it| String::from_utf8(it).ok()).as_deref());
        }
    }

    pub(crate) fn hide_key(&self, key: Option<&str>) {
        self.0.lock().1.extend(key.map(|key| key.trim().to_owned()));
    }

    pub(crate) fn hides_variable(&self, name: &OsStr, value: &OsStr) -> bool {
        let (names, keys) = &*self.0.lock();
        names.iter().any(|it| name == &**it) || keys.iter().any(|it| value == &**it)
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        let keys = &self.0.lock().1;
        keys.iter().fold(text.to_owned(), |text, key| mask_key(text, Some(key)))
    }
}
