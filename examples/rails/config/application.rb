# frozen_string_literal: true

require 'rails'
require 'action_controller/railtie'
require 'action_view/railtie'
require 'action_cable/engine'

module Chat
  # An ordinary Rails application. Only cable.yml and the cable URL know of Hawser.
  class Application < Rails::Application
    config.load_defaults Rails::VERSION::STRING.to_f
    config.eager_load = false
    config.secret_key_base = 'only for this example'
    config.action_cable.url = ENV.fetch('CABLE_URL', 'ws://localhost:9850/cable')
    config.action_cable.worker_pool_size = Integer(ENV.fetch('WORKER_POOL_SIZE', 4))
  end
end
