//! Pictures as PNG and JPEG files.

use zune_core::bit_depth::BitDepth;
use zune_core::bytestream::ZCursor;
use zune_core::colorspace::ColorSpace;
use zune_core::options::{DecoderOptions, EncoderOptions};
use zune_jpeg::JpegDecoder;
use zune_png::{PngDecoder, PngEncoder};

const MAX_SIDE: usize = 8192;
const PNG_START: &[u8] = b"\x89PNG\r\n\x1a\n";
const PNG_END: &[u8; 4] = b"IEND";
const JPEG_START: &[u8] = b"\xff\xd8";

#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error("it is neither PNG nor JPEG")]
    OtherFormat,
    #[error("it is cut short, damaged, or over {MAX_SIDE} pixels on a side ({0})")]
    Unreadable(String),
    #[error("it is not the size of the picture of the empty bed")]
    OtherSize,
}

/// Eight bits a channel: grey or RGB, with or without alpha.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    width: usize,
    height: usize,
    /// A pixel's channels are together.
    values: Vec<u8>,
}

impl Image {
    /// The length of `values` tells how many channels there are.
    pub fn new(width: usize, height: usize, values: Vec<u8>) -> Self {
        assert!((1..=4).any(|channels| values.len() == width * height * channels) && !values.is_empty());
        Self { width, height, values }
    }

    /// A file that is only partly written is an error, never part of a picture.
    pub fn read(bytes: &[u8]) -> Result<Self, ImageError> {
        let options = DecoderOptions::default()
            .set_max_width(MAX_SIDE)
            .set_max_height(MAX_SIDE)
            .set_strict_mode(true)
            .png_set_strip_to_8bit(true)
            .jpeg_set_out_colorspace(ColorSpace::RGB);
        let (values, size) = if bytes.starts_with(PNG_START) {
            if !bytes.array_windows().rev().any(|name| name == PNG_END) {
                return Err(ImageError::Unreadable("it has no end".to_owned()));
            }
            let mut decoder = PngDecoder::new_with_options(ZCursor::new(bytes), options);
            (decoder.decode_raw().map_err(|cause| format!("{cause:?}")), decoder.dimensions())
        } else if bytes.starts_with(JPEG_START) {
            let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
            (decoder.decode().map_err(|cause| cause.to_string()), decoder.dimensions())
        } else {
            return Err(ImageError::OtherFormat);
        };
        let values = values.map_err(|cause| ImageError::Unreadable(cause.trim().to_owned()))?;
        let (width, height) = size.unwrap_or_default();
        if values.is_empty() || !(1..=4).any(|channels| values.len() == width * height * channels) {
            return Err(ImageError::Unreadable("the pixels do not fill it".to_owned()));
        }
        Ok(Self { width, height, values })
    }

    pub fn to_png(&self) -> Vec<u8> {
        let colours = [ColorSpace::Luma, ColorSpace::LumaA, ColorSpace::RGB, ColorSpace::RGBA];
        let options =
            EncoderOptions::new(self.width, self.height, colours[self.channels() - 1], BitDepth::Eight);
        let mut png = Vec::new();
        PngEncoder::new(&self.values, options).encode(&mut png).expect("the values fill the picture");
        png
    }

    /// Width and height.
    pub fn size(&self) -> (usize, usize) {
        (self.width, self.height)
    }

    pub fn has_colour(&self) -> bool {
        self.channels() >= 3
    }

    /// Red, green or blue. All three are the same in a grey picture.
    pub fn channel(&self, channel: usize) -> Vec<u8> {
        let first = if self.has_colour() { channel } else { 0 };
        self.values[first..].iter().step_by(self.channels()).copied().collect()
    }

    fn channels(&self) -> usize {
        self.values.len() / (self.width * self.height)
    }
}
