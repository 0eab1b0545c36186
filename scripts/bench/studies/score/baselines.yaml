# The settings of the score's baselines. They are spelt out, so that retuning an id moves no score.
# `n_envs` is the number of rows to ask for, and `greedy` is how the final policy plays.

CandyBandit-v0:
  specialist: {algo: horizon-index, horizon: 2000}
  pqn:
    {n_envs: 4, n_steps: 1, n_minibatches: 1, n_epochs: 4, net_arch: [32], gamma: 0.0, gap_widening: 0.0,
     initial_value: 1.0, epsilon_span: 200, epsilon_end: 0.01, epsilon_repeat: 1, learning_rate_half_life: 1000,
     learning_rate: 0.01}
  drqn:
    {n_envs: 4, policy: MlpPolicy, net_arch: [32], n_steps: 1, gamma: 0.0, learning_starts: 32, train_every: 8,
     batch_size: 64, epsilon_span: 500, epsilon_end: 0.01, learning_rate_half_life: 1000, learning_rate: 0.03}
  ppo: &ppo
    {n_envs: 16, n_steps: 2, n_epochs: 4, layers: 1, width: 32, gamma: 0.0, learning_rate_half_life: 1000,
     learning_rate: 0.1}
  dqn:
    {n_envs: 8, train_freq: 1, batch_size: 64, learning_starts: 32, exploration_fraction: 0.1,
     exploration_final_eps: 0.01, policy_kwargs: {net_arch: [32]}, learning_rate: 0.01}
  recurrent-ppo: {<<: *ppo, learning_rate: 0.1}

SyntheticChurn-v1:
  specialist: {algo: linucb, link: logistic, ridge: 8.0, exploration: 0.7, noisy_exploration: 50.0}
  pqn:
    {n_envs: 4, n_steps: 1, n_minibatches: 1, n_epochs: 2, net_arch: [32], gamma: 0.0, gap_widening: 0.0,
     initial_value: 1.0, epsilon_span: 200, epsilon_end: 0.01, epsilon_repeat: 1, learning_rate_half_life: 1000,
     learning_rate: 0.003}
  drqn:
    {n_envs: 4, policy: MlpPolicy, net_arch: [32], n_steps: 1, gamma: 0.0, learning_starts: 32, train_every: 16,
     batch_size: 64, epsilon_span: 500, epsilon_end: 0.01, learning_rate_half_life: 1000, learning_rate: 0.03}
  ppo: {<<: *ppo, n_steps: 4, learning_rate: 0.03}
  dqn:
    {n_envs: 16, train_freq: 1, batch_size: 64, learning_starts: 32, exploration_fraction: 0.05,
     exploration_final_eps: 0.01, policy_kwargs: {net_arch: [32]}, learning_rate: 0.01}
  recurrent-ppo: {<<: *ppo, n_steps: 4, learning_rate: 0.01}

FlapPyBird-v1:
  specialist:
    {algo: q-learning, gamma: 0.95, alpha: 0.7, alpha_end: null, epsilon: 0.0, epsilon_end: null, ties: first,
     update: ending, sweep_length: 256, bin_widths: [0.15625, 0.078125, 0.125, 4.0], bin_high: [0.546875, null, null,
     null]}
  pqn:
    {n_envs: 128, n_steps: 16, n_minibatches: 4, n_epochs: 3, net_arch: [48, 48], gamma: 0.97, q_lambda: 0.85,
     gap_widening: 0.5, initial_value: 0.5, averaging: 0.1, epsilon_start: 0.3, epsilon_end: 0.002,
     epsilon_span: 20_000, temperature: 0.001, greedy: true, learning_rate_half_life: 300_000, learning_rate: 0.003}
  drqn:
    {n_envs: 64, policy: MlpPolicy, net_arch: [48, 48], n_steps: 5, gamma: 0.97, train_every: 128, batch_size: 256,
     target_every: 4000, averaging: 0.1, epsilon_start: 0.1, epsilon_end: 0.002, epsilon_span: 20_000, greedy: true,
     learning_rate_half_life: 300_000, learning_rate: 0.01}
  ppo: &bird
    {n_envs: 128, n_steps: 32, n_epochs: 4, gamma: 0.97, gae_lambda: 0.9, width: 48, greedy: true,
     learning_rate_half_life: 300_000, learning_rate: 0.03}
  dqn:
    {n_envs: 128, train_freq: 1, batch_size: 256, n_steps: 5, gamma: 0.97, learning_starts: 1000,
     target_update_interval: 4000, buffer_size: 100_000, exploration_initial_eps: 0.1, exploration_fraction: 0.04,
     exploration_final_eps: 0.002, policy_kwargs: {net_arch: [48, 48]}, learning_rate: 0.003}
  recurrent-ppo: {<<: *bird, n_steps: 16, n_epochs: 2, batch_size: 1024, layers: 1, width: 32, learning_rate: 0.01}

Seeker-v1:
  specialist: {algo: script}
  pqn:
    {n_envs: 128, policy: MlpRnnPolicy, normalize_inputs: false, net_arch: [32, 32], n_epochs: 2, gamma: 0.97,
     q_lambda: 0.7, gap_widening: 0.0, epsilon_start: 0.1, epsilon_end: 0.01, epsilon_span: 20_000, epsilon_repeat: 1,
     temperature: 0.002, temperature_predict: null, learning_rate_half_life: 500_000, learning_rate: 0.001}
  drqn:
    {n_envs: 64, normalize_inputs: false, encoder: 32, lstm: 32, head: 32, gamma: 0.93, averaging: 0.1,
     buffer_size: 200_000, prioritized: true, learning_starts: 2000, train_every: 192, target_every: 10_000,
     epsilon_span: 10_000, epsilon_end: 0.005, epsilon_predict: 0.0, temperature: 0.018, temperature_cap: 0.4,
     learning_rate_half_life: 100_000, learning_rate: 0.003}
  ppo: &seeker
    {n_envs: 128, n_steps: 16, batch_size: 1024, gamma: 0.97, gae_lambda: 0.9, layers: 1,
     learning_rate_half_life: 500_000, learning_rate: 0.003}
  dqn:
    {n_envs: 128, train_freq: 1, batch_size: 256, n_steps: 5, gamma: 0.95, learning_starts: 2000,
     target_update_interval: 10_000, buffer_size: 200_000, exploration_fraction: 0.1, exploration_final_eps: 0.05,
     greedy: false, policy_kwargs: {net_arch: [32, 32]}, learning_rate: 0.001}
  recurrent-ppo: {<<: *seeker, n_epochs: 2, width: 32, learning_rate: 0.01}

LoadBalancing-v1:
  specialist: {algo: co-learning, sharing: novel}
  pqn:
    {n_envs: 100, net_arch: [32, 32], duelling: true, n_steps: 2, n_minibatches: 1, n_epochs: 1, gamma: 0.0,
     reward_scale: 1.0, gap_widening: 0.0, initial_value: 0.0, averaging: 0.2, epsilon_start: 0.0, epsilon_end: 0.0,
     temperature: 0.4, temperature_predict: 0.02, learning_rate_half_life: 200_000, learning_rate: 0.001}
  drqn:
    {n_envs: 100, policy: MlpPolicy, net_arch: [32, 32], n_steps: 1, gamma: 0.0, reward_scale: 1.0, train_every: 200,
     batch_size: 256, averaging: 0.2, epsilon_start: 0.0, epsilon_end: 0.0, epsilon_predict: 0.0, temperature: 0.4,
     temperature_predict: 0.02, learning_rate_half_life: 200_000, learning_rate: 0.01}
  ppo: &grid {n_envs: 100, n_steps: 32, batch_size: 800, n_epochs: 2, gamma: 0.0, ent_coef: 0.001, learning_rate: 0.003}
  dqn:
    {n_envs: 100, train_freq: 2, batch_size: 256, gamma: 0.0, buffer_size: 100_000, exploration_fraction: 0.1,
     exploration_final_eps: 0.1, policy_kwargs: {net_arch: [32, 32]}, learning_rate: 0.03}
  recurrent-ppo: {<<: *grid, n_steps: 16, layers: 1, width: 32, learning_rate: 0.01}
