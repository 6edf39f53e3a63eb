"""A model of HP-GNN, an FPGA accelerator for GNN training (Lin, Zhang and Prasanna, FPGA 2022)."""
