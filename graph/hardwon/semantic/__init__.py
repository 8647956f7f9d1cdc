"""Records as RDF, and their checking with SHACL."""
