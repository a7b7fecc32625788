name: dataviz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - anywidget
  - beautifulsoup4
  - cachetools
  - filelock
  - google-crc32c
  - h5py
  - ipywidgets
  - jupyterlab
  - lazy-loader
  - matplotlib-base
  - numba
  - numpy
  - pandas
  - platformdirs
  - pysoundfile
  - scipy
  - tqdm
  - pip
  - pip:
      - .
