"""Sources, readers, generators and the binary CSR store."""
