"""Hadoop Streaming: tasks that pipe lines through the user's programs, with no Java."""
