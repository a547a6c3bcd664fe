channels:
  - conda-forge
dependencies:
  - python=3.11
  - numpy=2.4
  - onnx=1.22
  - pyarrow=25
  - pytorch-cpu=2.13
  - scikit-learn=1.9
