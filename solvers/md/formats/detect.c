#include "solvers/md/formats/detect.h"

#include "solvers/io/files.h"
#include "solvers/io/hdf5/h5.h"
#include "solvers/io/text/line_reader.h"
#include "solvers/io/text/text.h"
#include "solvers/io/text/text_stream.h"
#include "solvers/schema/schema.h"
#include <string.h>

enum { MAX_LINES_TO_LOOK_AT = 10000 };

// With or without a further .gz.
static bool has_ending(const char *path, const char *const endings[]) {
    while (*endings && !text_ends_with(path, *endings) && !text_ends_with(path, format_path("%s.gz", *endings).text))
        endings++;
    return *endings;
}

bool is_netcdf3_file(const char *path) {
    Error ignored;
    TextStream *stream = text_stream_open(path, &ignored);
    char start[4] = "";
    size_t count = 0;
    const bool is_read = stream && text_stream_read(stream, start, sizeof start, &count, &ignored);
    text_stream_close(stream);
    return is_read && count == sizeof start && memcmp(start, "CDF", 3) == 0 && start[3] > 0 && start[3] <= 5;
}

static bool is_lattice_line(const char *line) {
    const char *key = strcasestr(line, "Lattice"), *rest = key ? key + strlen("Lattice") : "";
    return rest[strspn(rest, "\" \t")] == '=';
}

// As "2269", or "2269  0.1E+01" with a restart's time.
static bool has_only_numbers(const char *line) {
    return strpbrk(line, "0123456789") && !line[strspn(line, " \t0123456789.+-Ee")];
}

// An XYZ file has its lattice on the second line. AMBER's and GROMACS's have the number of atoms there, and then
// numbers in columns of their own.
static FileFormat format_of_opening(LineReader *reader) {
    Error ignored;
    if (!line_reader_next(reader, &ignored)) return FORMAT_AUTO;
    if (!line_reader_next(reader, &ignored) || !reader->line) return FORMAT_AUTO;
    if (is_lattice_line(reader->line)) return FORMAT_XYZ;
    if (!has_only_numbers(reader->line) || !line_reader_next(reader, &ignored) || !reader->line) return FORMAT_AUTO;
    const size_t point = strcspn(reader->line, ".");
    if (point == reader->length) return FORMAT_AUTO;
    return point == 4 && has_only_numbers(reader->line) ? FORMAT_AMBER : point > 20 ? FORMAT_GROMACS : FORMAT_AUTO;
}

// The first line of a LAMMPS data file is a title, which could be anything.
static FileFormat format_of_topology(const char *path) {
    LineReader reader;
    Error ignored;
    FileFormat format = FORMAT_AUTO;
    const bool is_open = line_reader_open(&reader, path, &ignored);
    while (is_open && format == FORMAT_AUTO && line_reader_next(&reader, &ignored) && reader.line &&
           reader.line_number < MAX_LINES_TO_LOOK_AT) {
        const char *line = reader.line + strspn(reader.line, " \t");
        const size_t digits = strspn(line, "0123456789");
        if (text_starts_with(line, "%VERSION") || text_starts_with(line, "%FLAG")) format = FORMAT_AMBER;
        if (text_starts_with(line, "#include") || (line[0] == '[' && reader.line_number > 1)) format = FORMAT_GROMACS;
        if (digits > 0 && text_starts_with(line + digits + strspn(line + digits, " \t"), "atoms"))
            format = FORMAT_LAMMPS;
    }
    line_reader_close(&reader);
    if (format != FORMAT_AUTO) return format;
    return has_ending(path, CHOICES(".prmtop", ".parm7", ".parm")) ? FORMAT_AMBER
           : has_ending(path, CHOICES(".top", ".itp"))             ? FORMAT_GROMACS
                                                                   : FORMAT_LAMMPS;
}

bool detect_topology_format(const char *path, FileFormat *format, Error *error) {
    *format = format_of_topology(path);
    if (*format != FORMAT_LAMMPS) return true;
    if (has_ending(path, CHOICES(".psf", ".tpr", ".pdb", ".xml", ".mol2")))
        return FAIL(error, "md.atoms.topology must be an AMBER prmtop, a GROMACS .top or a LAMMPS data file, not %s",
                    base_name(path));
    return !has_ending(path, CHOICES(".gro", ".rst7", ".inpcrd", ".ncrst")) ||
           FAIL(error, "%s has coordinates; name it as md.atoms.file, and the topology as md.atoms.topology",
                base_name(path));
}

bool detect_start_format(const char *path, FileFormat *format, Error *error) {
    *format = H5Fis_hdf5(path) > 0                           ? FORMAT_RESULT
              : is_netcdf3_file(path)                        ? FORMAT_AMBER
              : has_ending(path, CHOICES(".xyz", ".extxyz")) ? FORMAT_XYZ
                                                             : FORMAT_AUTO;
    if (*format != FORMAT_AUTO) return true;
    LineReader reader;
    Error ignored;
    if (line_reader_open(&reader, path, &ignored)) *format = format_of_opening(&reader);
    line_reader_close(&reader);
    if (*format == FORMAT_AUTO && has_ending(path, CHOICES(".gro"))) *format = FORMAT_GROMACS;
    if (*format == FORMAT_AUTO && has_ending(path, CHOICES(".rst7", ".inpcrd", ".ncrst", ".restrt")))
        *format = FORMAT_AMBER;
    if (*format != FORMAT_AUTO) return true;
    *format = FORMAT_LAMMPS;
    if (has_ending(path, CHOICES(".pdb", ".g96", ".cif", ".cpt", ".xtc", ".trr", ".dcd", ".tpr")))
        return FAIL(error,
                    "the format of %s is not supported; convert it to a .gro with gmx editconf or trjconv, or to an "
                    "rst7 with cpptraj",
                    base_name(path));
    return format_of_topology(path) == FORMAT_LAMMPS ||
           FAIL(error, "%s is a topology; name it as md.atoms.topology, and the coordinates as md.atoms.file",
                base_name(path));
}
