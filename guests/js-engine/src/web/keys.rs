//! The keys that sign JSON Web Tokens. A key is a list of numbers as bytes, its public ones first.

use std::convert::Infallible;

use ecdsa::signature::hazmat::{PrehashSigner, PrehashVerifier};
use ed25519_dalek::Signer;
use rsa::pkcs8::{DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey};
use rsa::rand_core::{TryCryptoRng, TryRng};
use rsa::traits::{PrivateKeyParts, PublicKeyParts};
use rsa::{BoxedUint, Pkcs1v15Sign, PrivateKey, Pss, PublicKey};

use super::crypto::{new_digest, with_hash};

pub(super) struct Error(pub(super) String);

impl<E: std::fmt::Display> From<E> for Error {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

pub(super) type Outcome<T> = Result<T, Error>;
type Parts = Vec<Vec<u8>>;

pub(super) struct Scheme {
    pub(super) hash: String,
    /// Set for RSA-PSS.
    pub(super) salt_length: Option<usize>,
}

impl Scheme {
    fn digest(&self, data: &[u8]) -> Box<[u8]> {
        let mut digest = new_digest(&self.hash);
        digest.update(data);
        digest.finalize()
    }
}

pub(super) trait Family {
    /// Reads PKCS #8 if `is_private`, and SPKI if not.
    fn decode(&self, der: &[u8], is_private: bool) -> Outcome<Parts>;
    /// Writes PKCS #8 or SPKI, and fails if the parts are no key.
    fn encode(&self, parts: &[Vec<u8>]) -> Outcome<Vec<u8>>;
    fn generate(&self, bits: usize) -> Outcome<Parts>;
    fn sign(&self, parts: &[Vec<u8>], scheme: &Scheme, data: &[u8]) -> Outcome<Vec<u8>>;
    fn verify(
        &self,
        parts: &[Vec<u8>],
        scheme: &Scheme,
        data: &[u8],
        signature: &[u8],
    ) -> Outcome<()>;
}

pub(super) fn family(name: &str) -> Outcome<&'static dyn Family> {
    Ok(match name {
        "RSA" => &Rsa,
        "P-256" => &P256,
        "P-384" => &P384,
        "P-521" => &P521,
        "Ed25519" => &Ed25519,
        _ => return Err("the curve is P-256, P-384 or P-521".into()),
    })
}

fn part(parts: &[Vec<u8>], index: usize) -> Outcome<&[u8]> {
    Ok(parts.get(index).ok_or("a part of the key is missing")?)
}

/// `n` and `e`, then `d`, `p`, `q`, `dp`, `dq` and `qi`.
struct Rsa;

impl Rsa {
    fn number(parts: &[Vec<u8>], index: usize) -> Outcome<BoxedUint> {
        Ok(BoxedUint::from_be_slice_vartime(part(parts, index)?))
    }

    fn public(parts: &[Vec<u8>]) -> Outcome<PublicKey> {
        Ok(PublicKey::new(
            Self::number(parts, 0)?,
            Self::number(parts, 1)?,
        )?)
    }

    fn private(parts: &[Vec<u8>]) -> Outcome<PrivateKey> {
        let [n, e, d, p, q] = [0, 1, 2, 3, 4].map(|index| Self::number(parts, index));
        Ok(PrivateKey::from_components(n?, e?, d?, vec![p?, q?])?)
    }

    fn parts(key: &PrivateKey) -> Parts {
        let (primes, qi) = (
            key.primes().iter().map(|it| &**it),
            key.qinv().map(|it| it.retrieve()),
        );
        let private = [key.d()]
            .into_iter()
            .chain(primes)
            .chain(key.dp())
            .chain(key.dq())
            .chain(&qi);
        let private = private.map(BoxedUint::to_be_bytes_trimmed_vartime);
        [key.n_bytes(), key.e_bytes()]
            .into_iter()
            .chain(private)
            .map(Vec::from)
            .collect()
    }
}

impl Family for Rsa {
    fn decode(&self, der: &[u8], is_private: bool) -> Outcome<Parts> {
        if is_private {
            return Ok(Self::parts(&PrivateKey::from_pkcs8_der(der)?));
        }
        let key = PublicKey::from_public_key_der(der)?;
        Ok(vec![key.n_bytes().into(), key.e_bytes().into()])
    }

    fn encode(&self, parts: &[Vec<u8>]) -> Outcome<Vec<u8>> {
        Ok(match parts.len() {
            ..=2 => Self::public(parts)?.to_public_key_der()?.into_vec(),
            _ => Self::private(parts)?.to_pkcs8_der()?.as_bytes().to_vec(),
        })
    }

    fn generate(&self, bits: usize) -> Outcome<Parts> {
        Ok(Self::parts(&PrivateKey::new(&mut HostRandom, bits)?))
    }

    fn sign(&self, parts: &[Vec<u8>], scheme: &Scheme, data: &[u8]) -> Outcome<Vec<u8>> {
        let (key, digest) = (Self::private(parts)?, scheme.digest(data));
        Ok(with_hash!(&*scheme.hash, Hash => match scheme.salt_length {
            Some(salt) => key.sign_with_rng(&mut HostRandom, Pss::<Hash>::new_with_salt(salt), &digest),
            None => key.sign_with_rng(&mut HostRandom, Pkcs1v15Sign::new::<Hash>(), &digest),
        })?)
    }

    fn verify(
        &self,
        parts: &[Vec<u8>],
        scheme: &Scheme,
        data: &[u8],
        signature: &[u8],
    ) -> Outcome<()> {
        let (key, digest) = (Self::public(parts)?, scheme.digest(data));
        Ok(with_hash!(&*scheme.hash, Hash => match scheme.salt_length {
            Some(salt) => key.verify(Pss::<Hash>::new_with_salt(salt), &digest, signature),
            None => key.verify(Pkcs1v15Sign::new::<Hash>(), &digest, signature),
        })?)
    }
}

macro_rules! curve {
    ($family:ident, $curve:ident, $bits:literal) => {
        /// The uncompressed point, then the scalar.
        struct $family;

        impl $family {
            fn parts(key: &$curve::SecretKey) -> Parts {
                vec![Self::point(key.public_key()), key.to_bytes().to_vec()]
            }

            fn point(key: $curve::PublicKey) -> Vec<u8> {
                $curve::ecdsa::VerifyingKey::from(key)
                    .to_sec1_point(false)
                    .as_bytes()
                    .to_vec()
            }
        }

        impl Family for $family {
            fn decode(&self, der: &[u8], is_private: bool) -> Outcome<Parts> {
                Ok(match is_private {
                    true => Self::parts(&DecodePrivateKey::from_pkcs8_der(der)?),
                    false => vec![Self::point(DecodePublicKey::from_public_key_der(der)?)],
                })
            }

            fn encode(&self, parts: &[Vec<u8>]) -> Outcome<Vec<u8>> {
                Ok(match parts.get(1) {
                    Some(scalar) => $curve::SecretKey::from_slice(scalar)?
                        .to_pkcs8_der()?
                        .as_bytes()
                        .to_vec(),
                    None => $curve::PublicKey::from_sec1_bytes(part(parts, 0)?)?
                        .to_public_key_der()?
                        .into_vec(),
                })
            }

            fn generate(&self, _: usize) -> Outcome<Parts> {
                loop {
                    let mut scalar = crate::script_random(u32::div_ceil($bits, 8));
                    scalar[0] >>= (8 - $bits % 8) % 8;
                    if let Ok(key) = $curve::SecretKey::from_slice(&scalar) {
                        return Ok(Self::parts(&key));
                    }
                }
            }

            fn sign(&self, parts: &[Vec<u8>], scheme: &Scheme, data: &[u8]) -> Outcome<Vec<u8>> {
                let key = $curve::ecdsa::SigningKey::from_slice(part(parts, 1)?)?;
                let signature: $curve::ecdsa::Signature = key.sign_prehash(&scheme.digest(data))?;
                Ok(signature.to_vec())
            }

            fn verify(
                &self,
                parts: &[Vec<u8>],
                scheme: &Scheme,
                data: &[u8],
                signature: &[u8],
            ) -> Outcome<()> {
                let key = $curve::ecdsa::VerifyingKey::from_sec1_bytes(part(parts, 0)?)?;
                let signature = $curve::ecdsa::Signature::from_slice(signature)?;
                Ok(key.verify_prehash(&scheme.digest(data), &signature)?)
            }
        }
    };
}

curve!(P256, p256, 256);
curve!(P384, p384, 384);
curve!(P521, p521, 521);

/// The point, then the seed.
struct Ed25519;

impl Ed25519 {
    fn parts(key: &ed25519_dalek::SigningKey) -> Parts {
        vec![key.verifying_key().to_bytes().into(), key.to_bytes().into()]
    }
}

impl Family for Ed25519 {
    fn decode(&self, der: &[u8], is_private: bool) -> Outcome<Parts> {
        Ok(match is_private {
            true => Self::parts(&DecodePrivateKey::from_pkcs8_der(der)?),
            false => vec![
                ed25519_dalek::VerifyingKey::from_public_key_der(der)?
                    .to_bytes()
                    .into(),
            ],
        })
    }

    fn encode(&self, parts: &[Vec<u8>]) -> Outcome<Vec<u8>> {
        let Some(seed) = parts.get(1) else {
            let key = ed25519_dalek::VerifyingKey::try_from(part(parts, 0)?)?;
            return Ok(key.to_public_key_der()?.into_vec());
        };
        // Without the public key, since OpenSSL reads no other form.
        let key = ed25519_dalek::pkcs8::KeypairBytes {
            secret_key: seed[..].try_into()?,
            public_key: None,
        };
        Ok(key.to_pkcs8_der()?.as_bytes().to_vec())
    }

    fn generate(&self, _: usize) -> Outcome<Parts> {
        Ok(Self::parts(&crate::script_random(32)[..].try_into()?))
    }

    fn sign(&self, parts: &[Vec<u8>], _: &Scheme, data: &[u8]) -> Outcome<Vec<u8>> {
        Ok(ed25519_dalek::SigningKey::try_from(part(parts, 1)?)?
            .sign(data)
            .to_vec())
    }

    fn verify(&self, parts: &[Vec<u8>], _: &Scheme, data: &[u8], signature: &[u8]) -> Outcome<()> {
        let key = ed25519_dalek::VerifyingKey::try_from(part(parts, 0)?)?;
        Ok(key.verify_strict(data, &signature.try_into()?)?)
    }
}

struct HostRandom;

impl TryRng for HostRandom {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.try_next_u64().map(|number| number as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        let mut bytes = [0; 8];
        self.try_fill_bytes(&mut bytes)
            .map(|()| u64::from_le_bytes(bytes))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        for part in bytes.chunks_mut(1 << 16) {
            part.copy_from_slice(&crate::script_random(part.len() as u32));
        }
        Ok(())
    }
}

impl TryCryptoRng for HostRandom {}
