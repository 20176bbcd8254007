"""One public function and its result a file."""
