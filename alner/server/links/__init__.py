"""Other annotation tools, which use a project as their model. They call alner, and alner never calls them."""
