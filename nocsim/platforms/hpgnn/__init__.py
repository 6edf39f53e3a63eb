"""A model of HP-GNN (Lin, Zhang and Prasanna, FPGA 2022): layout, kernels and design search."""
