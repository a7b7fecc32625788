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
  - ipython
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
  - traitlets
  - pip
  - pip:
      - .
