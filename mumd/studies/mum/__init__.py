"""The whole analysis of "What kind of content are you prone to tweet? Multi-topic Preference Model for Tweeters"."""
