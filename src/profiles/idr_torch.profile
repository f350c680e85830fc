# "import idr_torch" works with nothing installed
PYTHONPATH ^= {python_dir}
