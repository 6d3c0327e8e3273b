state: {retention: 36500d}
watch:
  - {name: checked}
