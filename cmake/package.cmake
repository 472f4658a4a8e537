# `cpack` in the build folder makes a .deb and a .tar.gz of what install.cmake lists.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME deckhand)
set(CPACK_PACKAGE_FILE_NAME deckhand-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Deckhand maintainers" CACHE STRING "The .deb's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION [[
Deckhand runs decks of molecular dynamics, weather, waves, convolution and
reduction, validates each result, and reports the speedup. Without an NVIDIA
driver it runs on the CPU. On a GPU, its FFTs need cuFFT, its matrix products
cuBLAS, and stencils that a deck defines NVRTC.

The program is linked with FFTW, which is under the GNU GPL, version 2 or
later. Read the copyright file before you pass this package on.]])
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0) # it is loaded on first use, so no scan finds it
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc, libc6-dev") # for the stencil solver's kernels
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openmpi-bin) # likewise, and only a job of several ranks needs it
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, hdf5-tools")

include(CPack)
