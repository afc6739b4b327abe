# The oldest libraries that the engine supports.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.10
  - gdal=3.8
  - numpy=1.26
  - scipy=1.11
  - shapely=2.0
  - pytest
  - hypothesis
