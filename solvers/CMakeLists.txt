add_library(solvers STATIC)
target_link_libraries(solvers PUBLIC kernels ${HDF5_C_HL_LIBRARIES} HDF5::HDF5 ZLIB::ZLIB Found::utf8proc
                      PRIVATE Found::libcrypto Found::libcsv Found::udunits Threads::Threads rt)

include(${PROJECT_SOURCE_DIR}/cmake/pair_keys.cmake)

# A format's sources are io/arrays/array_FORMAT*.c. Without its library, only the one that ends in _absent.c is linked.
function(add_optional_format format name header library)
  find_path(${library}_INCLUDE_DIR ${header} PATH_SUFFIXES ${library})
  find_library(${library}_LIBRARY ${library})
  file(GLOB own CONFIGURE_DEPENDS io/arrays/array_${format}*.c)
  list(REMOVE_ITEM sources ${own})
  if(DECKHAND_OPTIONAL_FORMATS AND ${library}_INCLUDE_DIR AND ${library}_LIBRARY)
    list(FILTER own EXCLUDE REGEX "_absent\\.c$")
    target_include_directories(solvers SYSTEM PRIVATE ${${library}_INCLUDE_DIR})
    target_link_libraries(solvers PRIVATE ${${library}_LIBRARY})
  else()
    message(STATUS "Without lib${library}, this build cannot read or write ${name}")
    list(FILTER own INCLUDE REGEX "_absent\\.c$")
  endif()
  set(sources ${sources} ${own} PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_optional_format(netcdf3 NetCDF-3 netcdf_mem.h netcdf)
add_optional_format(fits FITS fitsio.h cfitsio)
add_optional_format(tiff TIFF tiffio.h tiff)
if(tiff_LIBRARY AND DECKHAND_OPTIONAL_FORMATS) # for OME's XML; UDUNITS-2 needs it too
  find_plain_library(expat expat.h expat libexpat1-dev)
  target_link_libraries(solvers PRIVATE Found::expat)
endif()
add_optional_format(sound "WAV and FLAC" sndfile.h sndfile)
add_optional_format(segy SEG-Y segyio/segy.h segyio)
target_sources(solvers PRIVATE ${sources})
