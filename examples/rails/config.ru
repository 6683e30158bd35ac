# frozen_string_literal: true

require_relative 'config/application'

run Rails.application.initialize!
