"""Copy a catalog to another store or name, as it is or embedded anew."""
