name: churn
profile: churn
flags:
  send_anonymous_usage_stats: false
