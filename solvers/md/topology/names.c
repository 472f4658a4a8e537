#include "solvers/md/topology/names.h"

#include <stdio.h>
#include <string.h>

// Each name has a space on both sides.
static const char amino_acids[] =
    " ALA ARG ASN ASP CYS GLN GLU GLY HIS ILE LEU LYS MET PHE PRO SER THR TRP TYR VAL" // standard
    " ASH CYM CYX GLH HID HIE HIP LYN HYP SEP TPO PTR"                                 // AMBER
    " HSD HSE HSP LSN ASPP GLUP"                                                       // CHARMM
    " ARGN ASN1 ASPH CYS1 CYS2 CYSH GLUH HIS1 HIS2 HISA HISB HISD HISE HISH LYSH LYP"  // GROMACS
    " QLN PGLU AIB DAB MSE NLE ORN ACE NME NMA NAC NH2 NHE CT3 ";                      // others, and caps
static const char nucleotides[] = " A C G T U DA DC DG DT DU RA RC RG RU ADE CYT GUA THY URA ";
static const char waters[] = " WAT SOL HOH H2O TIP3 TIP4 TIP3P TIP4P TP3 T3P T4P T4E SPC SPCE OPC OPC3 HO4 ";

static bool is_listed(const char *list, const char *name, size_t length) {
    char word[LONGEST_NAME + 3];
    snprintf(word, sizeof word, " %.*s ", (int)(length < LONGEST_NAME ? length : LONGEST_NAME), name);
    return length > 0 && strstr(list, word);
}

Name make_name(const char *text) {
    Name name = {""};
    memcpy(name.text, text, strnlen(text, LONGEST_NAME));
    return name;
}

bool is_hydrogen_name(const char *name) {
    const char first = name[strspn(name, "0123456789")];
    return first == 'H' || first == 'h';
}

// NALA and CALA end a chain.
bool is_protein_residue(const char *name) {
    const size_t length = strlen(name);
    return is_listed(amino_acids, name, length) ||
           (length == 4 && (name[0] == 'N' || name[0] == 'C') && is_listed(amino_acids, name + 1, 3));
}

// DA5 and DA3 end a strand, and DAN stands alone.
bool is_nucleic_residue(const char *name) {
    const size_t length = strlen(name);
    return is_listed(nucleotides, name, length) ||
           (length > 1 && strchr("35N", name[length - 1]) && is_listed(nucleotides, name, length - 1));
}

bool is_water_residue(const char *name) { return is_listed(waters, name, strlen(name)); }
