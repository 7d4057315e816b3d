"""Views to images, with matplotlib. The server process never imports this package."""

import logging

# Its messages are not JSON, and may quote a user's text. The first come while it is imported.
logging.getLogger("matplotlib").setLevel(logging.CRITICAL)
