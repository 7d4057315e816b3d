"""The HTTP face of fitline."""

from fitline.threads import use_one_blas_thread

use_one_blas_thread()  # under any ASGI server, and in the job processes
