"""How far each agent's answers can be relied on."""
