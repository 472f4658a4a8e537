// Formats that are known by their first bytes and are not read, each with a way to convert it.
#include "solvers/io/arrays/array_formats.h"

#include "kernels/runtime/basics.h"
#include <string.h>

#define SIGNATURE(at, text) (at), sizeof(text) - 1, (text)
#define AS_IMAGE "convert it to TIFF, as with ImageMagick's `convert IN OUT.tif`"
#define AS_STACK "convert it to OME-TIFF, as with Bio-Formats' `bfconvert IN OUT.ome.tif`"
#define AS_SOUND "convert it to WAV, as with `ffmpeg -i IN -c:a pcm_f32le OUT.wav`"
#define AS_NPY(reader) "load it in Python with " reader ", and write it with numpy.save"

// A shorter signature could be part of a heading.
enum { SHORTEST_IN_TEXT = 6 };

static const struct {
    int64_t offset, length;
    const char *bytes, *name, *cure;
} formats[] = {
    {SIGNATURE(0, "PK\3\4"), "a zip archive, as .npz files are", "unzip it, and name one of its .npy files"},
    {SIGNATURE(0, "\xFD"
                  "7zXZ\0"),
     "compressed with xz", "unpack it with unxz"},
    {SIGNATURE(4, "1AY&SY"), "compressed with bzip2", "unpack it with bunzip2"},
    {SIGNATURE(0, "\x28\xB5\x2F\xFD"), "compressed with zstd", "unpack it with unzstd"},
    {SIGNATURE(257, "ustar"), "a tar archive", "unpack it with tar -xf"},
    {SIGNATURE(0, "\x89PNG\r\n"), "a PNG image", AS_IMAGE},
    {SIGNATURE(0, "\xFF\xD8\xFF"), "a JPEG image", AS_IMAGE},
    {SIGNATURE(4, "jP  \r\n"), "a JPEG 2000 image", AS_IMAGE},
    {SIGNATURE(0, "GIF87a"), "a GIF image", AS_IMAGE},
    {SIGNATURE(0, "GIF89a"), "a GIF image", AS_IMAGE},
    {SIGNATURE(8, "WEBPVP8"), "a WebP image", AS_IMAGE},
    {SIGNATURE(0, "\x76\x2F\x31\x01"), "an OpenEXR image", AS_IMAGE},
    {SIGNATURE(0, "ZISRAWFILE"), "a Zeiss CZI image", AS_STACK},
    {SIGNATURE(0, "\xDA\xCE\xBE\x0A"), "a Nikon ND2 image", AS_STACK},
    {SIGNATURE(128, "DICM"), "a DICOM image", AS_STACK},
    {SIGNATURE(0, "NRRD000"), "an NRRD volume", AS_STACK},
    {SIGNATURE(208, "MAP \x44"), "an MRC map", AS_NPY("mrcfile")},
    {SIGNATURE(344, "n+1\0"), "a NIfTI volume", AS_NPY("nibabel")},
    {SIGNATURE(4, "n+2\0"), "a NIfTI volume", AS_NPY("nibabel")},
    {SIGNATURE(0, "#ASDF "), "an ASDF file", AS_NPY("asdf")},
    {SIGNATURE(0, "XISF0100"), "a PixInsight XISF image", "save it as FITS"},
    {SIGNATURE(0, "ID3\3"), "an MP3 recording, or another with an ID3 tag", AS_SOUND},
    {SIGNATURE(0, "ID3\4"), "an MP3 recording, or another with an ID3 tag", AS_SOUND},
    {SIGNATURE(0, "OggS\0"), "an Ogg recording", AS_SOUND},
    {SIGNATURE(8, "AIFF"), "an AIFF recording", AS_SOUND},
    {SIGNATURE(8, "AIFC"), "an AIFF recording", AS_SOUND},
    {SIGNATURE(4, "ftyp"), "an MP4 or M4A recording", AS_SOUND},
    {SIGNATURE(3, "001D "), "a miniSEED record", AS_NPY("obspy.read")},
    {SIGNATURE(0, "MS\3"), "a miniSEED record", AS_NPY("obspy.read")},
    {SIGNATURE(0, "GRIB"), "GRIB", "convert it to NetCDF, as with `cdo -f nc copy IN OUT.nc`"},
    {SIGNATURE(0, "\x0E\x03\x13\x01"), "HDF4", "convert it to HDF5 with h4toh5"},
    {SIGNATURE(0, "MATLAB 5.0"), "a MATLAB file before version 7.3", "save it with -v7.3, which is HDF5"},
    {SIGNATURE(0, "PAR1\x15"), "a Parquet table", "save its columns as CSV"},
    {SIGNATURE(0, "\xD0\xCF\x11\xE0"), "an Excel workbook, or a like document", "save it as CSV"},
    {SIGNATURE(0, "\x80\x04\x95"), "a Python pickle", "write the array with numpy.save"},
    {SIGNATURE(0, "\x80\x05\x95"), "a Python pickle", "write the array with numpy.save"},
};

bool refuse_foreign_format(const char *start, int64_t length, bool is_text, Error *error) {
    for (int k = 0; k < COUNT_OF(formats); k++) {
        if (is_text && formats[k].length < SHORTEST_IN_TEXT) continue;
        if (formats[k].offset + formats[k].length <= length &&
            memcmp(start + formats[k].offset, formats[k].bytes, (size_t)formats[k].length) == 0)
            return FAIL(error, "it is %s, which Deckhand does not read; %s", formats[k].name, formats[k].cure);
    }
    return true;
}
