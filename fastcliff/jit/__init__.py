"""What all compiled code is built from: the cache, threads, vectors and the generator."""
