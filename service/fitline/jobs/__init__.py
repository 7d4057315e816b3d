"""Heavy work, in warm processes that the server can limit, cancel and lose."""
