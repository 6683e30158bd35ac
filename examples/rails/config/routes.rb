# frozen_string_literal: true

Rails.application.routes.draw do
  root 'rooms#show'
  get 'action_cable.js', to: 'rooms#client'
end
