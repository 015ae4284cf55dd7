"""The whole analysis of the MUM paper, "What kind of content are you prone to tweet?"."""
