# The compiled peers of the benchmarks, apart from GRASS.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - gdal
  - richdem
  - pip
  - pip: [fastscapelib, pydelatin]
